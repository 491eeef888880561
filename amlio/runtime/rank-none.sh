# amlio_rank: sets r (this rank), n (all ranks) and from (where they were read).
# A job on one node with no distribution is a single process.
amlio_rank() {
  r=0 n=1 from=
}
