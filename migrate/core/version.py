"""The release, which the package's metadata reads from here."""

VERSION = "0.2.0"
