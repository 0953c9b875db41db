"""The programs behind the scripts in ci/."""
