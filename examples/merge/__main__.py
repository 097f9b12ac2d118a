"""Needs the Secret argocd/argocd-secret, which Argo CD's installation creates."""

from tazuna_pulumi import TazunaSecrets

TazunaSecrets.from_config("argocd")
