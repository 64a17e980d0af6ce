"""Event files as the Ruby tool writes them."""

CREATED = "created_at: 2026-02-03 09:15:00 UTC"
ANSWERED = 'answered_at: "2026-02-10 08:00:00 UTC"'


def ruby_text(title="Bird feeder", questions=("Oats?",), tags=(), more="", written_title=None):
    """Lists are joined with commas and never quoted; the body has the texts as they were typed."""
    bullets = "\n".join(f"- {text}" for text in questions or ["(pending human input)"])
    return (
        f"---\nid: 8p2dv0\ntitle: {written_title or title}\nkind: decision\nstatus: pending\n"
        f"tags: [{', '.join(tags)}]\nquestions: [{', '.join(questions)}]\n{more}"
        f"answered: false\n{CREATED}\n---\n\n# {title}\n\n## Questions\n\n{bullets}\n\n"
        "## Answer\n\n"
    )


def answered(text, answer, more=""):
    text = text.replace("status: pending", "status: answered")
    text = text.replace("answered: false", "answered: true")
    return text.replace(CREATED, f"{CREATED}\n{ANSWERED}{more}") + f"{answer}\n"


def put(tree, text, event_id="8p2dv0", shelf=""):
    path = tree.store / shelf / f"{event_id}-feeder" / f"{event_id}-feeder.hitl.s.md"
    path.parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    return path
