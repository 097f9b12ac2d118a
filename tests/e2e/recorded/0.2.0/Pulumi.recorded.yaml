encryptionsalt: v1:7f9Dcuv68zY=:v1:WTmFhJF2GFHDGUcU:lzKYIal/a7BZYu7X3Y+GXSxy52Chog==
config:
  tazuna-pulumi:guardDeletes: "true"
