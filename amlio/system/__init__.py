"""What any program needs: its home folder, safe writes, signals and threads."""
