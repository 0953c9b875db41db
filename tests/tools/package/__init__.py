"""Makes the zip that a game installs (see ci/package), and tries it as a new user would."""


class PackageError(Exception):
    """Something is missing from the package, or unfit to ship."""
