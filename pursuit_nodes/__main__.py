"""`python -m pursuit_nodes` is the `pursuit` command."""

from pursuit_nodes.cli.main import main

raise SystemExit(main())
