"""Programs that run under PANDA_PYTHON, to compare Tandem with Panda3D."""
