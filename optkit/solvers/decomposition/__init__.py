"""The L-shaped method: a two-stage stochastic program, solved one scenario block at a time.

`stages` finds the scenarios in a Problem, and `splitting` cuts their blocks into `pieces`. A piece is solved by
`bunching` or in `stacks`. `recourse` runs the pieces on threads or a cluster, `master` holds their cuts, and
`search` is the loop, with `branching` for integers. `method` is the way in.
"""
