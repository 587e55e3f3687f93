"""Reads and checks what users give, and reports a mistake in one line that says where it is.

- A cluster's description is a `ClusterSpec` (`spec`). `load` builds one from keywords or from cluster.yaml
  (`cluster_file`). `settings`, `tokens` and `addresses` work out its parts.
- `yaml_file` reads YAML with line numbers. `values` checks single values, and `section` checks mappings.
- `arguments` checks calls of the Python API against their annotations. `levels` names consistency levels.
"""
