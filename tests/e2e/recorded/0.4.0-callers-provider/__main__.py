"""A program whose component gets the caller's Kubernetes provider."""

import pulumi
import pulumi_kubernetes as k8s

from tazuna_pulumi import TazunaSecrets

mine = k8s.Provider("mine", kubeconfig="", context="local", cluster_identifier="production")
TazunaSecrets("tazuna", opts=pulumi.ResourceOptions(provider=mine)).export()
