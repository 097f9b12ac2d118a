encryptionsalt: v1:m70Gc0ANgX0=:v1:kPvStf11IJlRuLTx:4g2ZbqVBJ82DvqOz91yN5zcMpjmq5Q==
