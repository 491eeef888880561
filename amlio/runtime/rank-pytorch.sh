# amlio_rank: sets r (this rank), n (all ranks) and from (where they were read).
amlio_rank() {
  r=${RANK-} n=${WORLD_SIZE-} from='RANK and WORLD_SIZE'
}
