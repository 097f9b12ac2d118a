module secrets-go

go 1.25
