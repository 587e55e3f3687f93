name: Quorum under a partition
about: |
  A quorum is two of the three replicas, and only one side of a partition can have two. The client on
  that side notices nothing. The client on the other side is refused, and so neither reads stale data.

  Watch how the refusals change. At first n3 believes its peers are up, so requests time out, and a
  write that timed out may still take effect. Once n3 has marked them down it answers Unavailable at
  once, and those writes certainly did not happen.

clients:
  - {name: majority, node: n1, rate: 6, consistency: QUORUM}
  - {name: minority, node: n3, rate: 6, consistency: QUORUM}
duration: 50s

faults:
  - {at: 5s, partition: n3, for: 40s}

expect:
  stale_reads: none
  lost_writes: none
  availability: {majority: at least 100%, minority: under 99%}
