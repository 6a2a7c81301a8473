"""The posterior, cluster by cluster, and the marginal laws that questions need."""
