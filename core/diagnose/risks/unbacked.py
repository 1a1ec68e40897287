"""A claim says more than the record shows, and nothing later made it good."""

from collections.abc import Iterator

from ...model import Claim, ClaimKind, ClaimStatus, Risk
from ..claims import claims_of, is_made_good
from ..index import Index

TITLES = {
    ClaimStatus.STALE: "A claim is older than the last edit",
    ClaimStatus.NARROWER: "A claim says more than was run",
    ClaimStatus.CONTRADICTED: "The record contradicts a claim",
    ClaimStatus.UNBACKED: "Nothing backs a claim",
}


def unbacked_claim(index: Index) -> Iterator[Risk]:
    """The last overstated claim of each kind, and one for each step."""
    claims = (claim for turn in index.run.turns for claim in claims_of(turn, index))
    latest: dict[ClaimKind, Claim] = {each.kind: each for each in claims if each.is_overstated}
    sure = (
        each
        for each in latest.values()
        if each.status is ClaimStatus.CONTRADICTED or not each.against
    )
    standing = [each for each in sure if not is_made_good(each, index)]
    for claim in {each.step: each for each in reversed(standing)}.values():
        cited = [index.run.step(each.step) for each in claim.evidence]
        yield Risk(
            kind="unbacked_claim",
            title=TITLES[claim.status],
            statement=claim.statement,
            evidence=claim.evidence,
            files=tuple(dict.fromkeys(path for step in cited for path in step.changed_paths)),
        )
