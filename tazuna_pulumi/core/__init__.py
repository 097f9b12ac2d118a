"""What every room speaks of: problems, secret values, the plan and the desired Secret."""
