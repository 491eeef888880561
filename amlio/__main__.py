from amlio.cli import main

main()
