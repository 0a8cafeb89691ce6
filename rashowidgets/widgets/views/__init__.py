"""The components of js/src as widgets. A view shows what it is given, and reports actions."""
