"""The public name of the cluster's client."""

from grader.engine.cluster import Cluster

__all__ = ["Cluster"]
