encryptionsalt: v1:yV57Jp6ZkPY=:v1:179YiWboVkN48768:jixDu6iLOd4r2gq3QtQZvpN2JhBHbw==
