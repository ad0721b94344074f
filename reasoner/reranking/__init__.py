"""Two-stage scoring: candidate generation, batch building and the reranking scorer."""
