encryptionsalt: v1:Ga1mziZQfGk=:v1:4cqGNuU5CZA+OFb/:KIYSClEVU90Xx4NPkAdqZpe0ehMftQ==
