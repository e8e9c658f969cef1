"""What makes a run a rehearsal, whose load nobody may accept, and what --final refuses."""

from collections.abc import Iterable

from migrate.core import MigrateError, Mistake, Place
from migrate.runtime import Job
from migrate.store import limit_reason


def why_a_rehearsal(job: Job, limit: int | None, rehearsed_inputs: Iterable[str] = ()) -> list[str]:
    """Empty for a run that is none. `rehearsed_inputs` are the steps that it reads, and that are rehearsals."""
    forms = {"{todo}": job.mapping.todo, "{draft}": job.mapping.drafts}
    counts = {form: len({rule.about for rule in rules}) for form, rules in forms.items() if rules}
    reasons = [f"{count:,} {'field is' if count == 1 else 'fields are'} still {form}" for form, count in counts.items()]
    reasons += ["max_rejects is still {draft}"] * job.spec.max_rejects.draft
    reasons += [f"it reads step {name}, which is a rehearsal" for name in rehearsed_inputs]
    return reasons if limit is None else [*reasons, limit_reason(limit)]


def refuse_rehearsal(jobs: Iterable[Job], limit: int | None) -> None:
    found = []
    for job in jobs:
        found += [Mistake(f"{rule.about} is still {{todo}}. Write its rule.", rule.place) for rule in job.mapping.todo]
        found += [
            Mistake(
                f"{rule.about} is still a draft. If its rule is right, take {{draft: }} from around it.", rule.place
            )
            for rule in job.mapping.drafts
        ]
        if job.spec.max_rejects.draft:
            remedy = "Write the limit that you accept, such as `max_rejects: 1%`."
            found.append(Mistake(f"max_rejects is still a draft. {remedy}", Place(job.path)))
    if limit is not None:
        found.insert(0, Mistake(f"{limit_reason(limit)}. Leave it out."))
    if found:
        raise MigrateError([Mistake("--final refuses a rehearsal, so nothing was loaded."), *dict.fromkeys(found)])
