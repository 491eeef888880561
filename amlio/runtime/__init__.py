"""What runs on the node. It imports nothing from amlio, which is not installed there.

The compiler joins the lines of each `.sh` file into one, so in those files a comment takes a whole
line, and no quoted string spans lines. Azure ML reads `${{`, `}}` and `$[[`, so they hold none.
"""
