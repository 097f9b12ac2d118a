encryptionsalt: v1:7xRzJweEzxc=:v1:SAjzKsvnjIR7ToFn:9TgJLyCVqX3cAEaGLYEl5vUyWCGPSA==
