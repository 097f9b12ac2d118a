encryptionsalt: v1:RSeCO3gixNU=:v1:31ha/FNe0p4KzhuS:4vqGWGvx37IknK9Ew8uwJQCKWgivfg==
