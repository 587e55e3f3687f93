name: stored
nodes: 2
num_tokens: 1
tokens: {n1: [-9000000000000000000], n2: [0]}
settings: {commitlog_sync: batch, write_request_timeout: 3s}
