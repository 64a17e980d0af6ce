"""What the server tells the page of an agent's Markdown."""

from support.server import Server


def walk(nodes):
    for node in nodes:
        yield node
        yield from walk(node["children"]) if isinstance(node, dict) else ()


def test_markdown_hides_nothing_and_opens_only_what_it_may(main, hitl):
    (main.path / "shot.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    hiding = [
        "<!-- hidden -->",
        "[ref]: https://example.invalid/hidden",
        '[a](https://example.invalid "hidden")',
        "| a |\n|---|\n| b | hidden |",
        "```hidden\ncode\n```",
        ">" * 200 + " hidden",
        "[a](javascript:hidden())",
        "![hidden](https://example.invalid/a.png)",
        "![a](hidden.png)",
        "&hidden; &#x202e;",
    ]

    with Server(main) as server:

        def tree(body):
            event = hitl.ask("?", body=body, attachments=[main.path / "shot.png"], provider="local")
            return [*walk(server.client.get(f"/page/events/{event.id}").json()["context"])]

        for body in hiding:
            nodes = tree(body)
            assert "hidden" in "".join(node for node in nodes if isinstance(node, str)), body
            elements = [node for node in nodes if isinstance(node, dict)]
            assert all(node["tag"] != "img" for node in elements), body
            assert all(
                node["address"].startswith("https:") for node in elements if "address" in node
            )
        assert [n["name"] for n in tree("![a](attachments/shot.png)") if "name" in n] == [
            "shot.png"
        ]

        for path in ("/page/static/%2e%2e/routes.py", "/page/static/scripts", "/page/static/no.js"):
            assert server.client.get(path).status_code == 404
