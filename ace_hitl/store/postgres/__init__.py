"""The Store protocol on PostgreSQL, for any number of projects and servers."""
