"""Seeded histories: linearizable by construction, and then damaged."""

from collections import defaultdict

from msgspec.structs import replace

from ringlab.lab import History, Op


def linearizable(random, count, model="register", clients=4, keys=1, window=None, mishaps=0.2):
    """Each operation takes effect on a plain dictionary at one instant. Whole seconds make many ties."""
    ops, effects, free, added = [], [], [0] * clients, defaultdict(list)
    for number in range(1, count + 1):
        client, key = number % clients, random.randrange(keys)
        start = free[client] + random.randint(1, 3)
        end = free[client] = start + random.randint(0, 5)
        f, value = random.choice(["read"] * 4 + ["write"] * 3 + ["delete"]), number
        if model == "set" and f == "delete" and added[key] and not window:
            f, value = "remove", added[key].pop(random.randrange(len(added[key])))
        elif model == "set" and f != "read":
            f = "add"
            added[key].append(value)
        status = "ok" if random.random() > mishaps else random.choice(["failed", "unknown"])
        status = "failed" if f == "read" and status != "ok" else status
        ops.append(
            Op(number, f"c{client}", f, key, None if f in ("read", "delete") else value, status, start, end)
        )
        if status == "ok" or (status == "unknown" and random.random() < 0.6):
            effects.append((random.uniform(start, end + 20 * (status == "unknown")), ops[-1]))
    last = max(free) + 30
    for key in range(keys):
        ops.append(Op(count + 1 + key, "final", "read", key, None, "ok", last, last + 1))
        effects.append((last, ops[-1]))

    state = defaultdict(set if model == "set" else lambda: None)
    for _, op in sorted(effects, key=lambda effect: effect[0]):
        if op.f == "read" and model == "set":
            op.value = sorted(state[op.key])[-window if window and op.client != "final" else 0 :]
        elif op.f == "read":
            op.value = state[op.key]
        elif model == "set":
            (state[op.key].add if op.f == "add" else state[op.key].discard)(op.value)
        else:
            state[op.key] = op.value
    return History(ops, model, window)


def mutated(random, ops):
    """One read of a register returns what a nearby operation wrote or saw, or one write changes its fate."""
    ops = list(ops)
    at = random.choice([at for at, op in enumerate(ops) if op.f != "read" or op.status == "ok"])
    if ops[at].f == "read":
        ops[at] = replace(ops[at], value=random.choice(ops[max(0, at - 6) : at + 4]).value)
    else:
        ops[at] = replace(ops[at], status=random.choice(["ok", "failed", "unknown"]))
    return ops
