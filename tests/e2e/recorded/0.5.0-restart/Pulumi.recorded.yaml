encryptionsalt: v1:IIGrWqxWiX4=:v1:zCYMbPTtNeE5O2bE:xMxBxgxGoV4JiJER9XhockYjc9AdzQ==
