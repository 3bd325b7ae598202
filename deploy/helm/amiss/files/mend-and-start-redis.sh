#!/bin/sh
# Runs its arguments, which start Redis in this folder. First it drops a last write that a crash left half written,
# and that so was never acknowledged. Redis needs `aof-load-truncated no`: its own repair leaves part of such a write.
set -eu

if [ -f appendonlydir/appendonly.aof.manifest ]; then
    newest=appendonlydir/$(tail -n 1 appendonlydir/appendonly.aof.manifest | cut -d ' ' -f 2)
    # The checker would also cut at damage in the middle of the file, which is for a person to look at. So Redis is
    # asked what is wrong.
    if ! redis-check-aof "$newest" > /dev/null && "$@" | grep 'Unexpected end of file'; then
        echo y | redis-check-aof --fix "$newest"
    fi
fi
exec "$@"
