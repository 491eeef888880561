# amlio_rank: sets r (this rank), n (all ranks) and from (where they were read).
amlio_rank() {
  r=${OMPI_COMM_WORLD_RANK-} n=${OMPI_COMM_WORLD_SIZE-} from='OMPI_COMM_WORLD_RANK and _SIZE'
}
