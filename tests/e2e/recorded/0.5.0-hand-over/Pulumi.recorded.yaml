encryptionsalt: v1:gOokwQJ51X0=:v1:VqD0fcYGWeNfCE3A:SFExuBXUr9SAjyLTexQy0QQIjfrOTA==
