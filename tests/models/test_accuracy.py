from reasoner import train


def test_default_model_keeps_its_accuracy_on_kinship(tmp_path):
    """Seed 0 reaches an MRR of .937. The margin covers rounding that differs between processors."""
    metrics = train("kinship", protocols=["entity"], out=tmp_path / "run").metrics
    assert metrics["test"]["entity"]["mrr"] > 0.925
