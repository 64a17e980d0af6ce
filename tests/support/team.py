"""A server, on files or on PostgreSQL, and machines that reach it by ACE_HITL_URL."""

import os
import subprocess
from contextlib import closing
from unittest.mock import patch

from ace_hitl import Hitl
from ace_hitl.model.team import hash_of, new_token

from support.commands import Tree
from support.server import Server


class Machine(Tree):
    """A repository of its own, whose commands go to a server."""

    def __init__(self, path, started, variables):
        super().__init__(path, started)
        self.variables = variables

    def start(self, *arguments, env=None, **popen):
        return super().start(*arguments, env=self.variables | (env or {}), **popen)

    def hitl(self, env=None, **options):
        """For what starts no process. An effect's runner needs the variables to stay set."""
        with patch.dict(os.environ, self.variables | (env or {})):
            return Hitl(self.path, **options)


class Team:
    """With no `database`, a server on the files of `tree`, whose one token all machines share."""

    def __init__(self, tree, database=None, *options, env=None):
        self.tree, self.database, self._env = tree, database, env
        self._options = (*(["--database", database] if database else []), *options)
        self.servers = []
        self.server = self.add_server()

    def add_server(self):
        self.servers.append(Server(self.tree, *self._options, env=self._env))
        return self.servers[-1]

    def token(self, name, role, project="default"):
        if not self.database:
            return self.server.token
        # Here, so that a server on files needs no libpq.
        from ace_hitl.store.postgres import accounts
        from ace_hitl.store.postgres.database import Database

        with closing(Database(self.database, key=None)) as database:
            accounts.admit(database, project, name, role, hash_of(token := new_token()))
            return token

    def machine(self, name, role="agent", project="default", token=None):
        path = self.tree.path.parent / "machines" / project / name
        subprocess.run(["git", "init", "-q", "--template=", "-b", "work", path], check=True)
        variables = {
            "ACE_HITL_URL": self.server.url,
            "ACE_HITL_TOKEN": token or self.token(name, role, project),
            "ACE_HITL_MACHINE": name,
        }
        return Machine(path, self.tree._started, variables)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self.servers:
            server.__exit__()
