"""Values from Terraform state, for the `tfstate` provider and the template functions."""
