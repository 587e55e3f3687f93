from ringlab.lab.outcome import Outcome


def render(outcome: Outcome) -> str:
    return ""
