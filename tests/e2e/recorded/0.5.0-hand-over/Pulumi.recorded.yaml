encryptionsalt: v1:37+5P39i0pw=:v1:rnThE5/50ghirEZG:BRwGMGzoPclQnbkhmTo2mgwtM8kGFg==
