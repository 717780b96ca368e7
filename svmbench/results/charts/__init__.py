"""The figures. Each is a `Chart` of plain data, which matplotlib and the report's page draw."""
