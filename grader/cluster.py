"""The public name of the cluster's client."""

from grader.engine.workers.cluster import Cluster

__all__ = ["Cluster"]
