# `tofu apply` wrote terraform.tfstate from this file. Its values are made up.
output "engine" {
  value = "postgres"
}

output "database" {
  sensitive = true
  value = {
    port     = 5432
    password = "made-up-database-password"
  }
}
