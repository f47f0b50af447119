import os
import sys

import pytest
from harness import ROOT


@pytest.fixture(scope="session")
def spark():
    """A cluster on this machine whose two executors are processes of their own."""
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        PYTHONPATH=str(ROOT / "python"),
        SPARK_HOME=pyspark.__path__[0],
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_SCALA_VERSION="2.13",
    )
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "4")
        .config("spark.sql.adaptive.enabled", "false")
        .getOrCreate()
    )
    yield session
    session.stop()
