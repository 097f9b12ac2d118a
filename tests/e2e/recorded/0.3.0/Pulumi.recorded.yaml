encryptionsalt: v1:QhqzWm3AF4Q=:v1:uODOXrgqI7XyeVlB:x51TRUvDGfRgjQU7gbKRjNPHng0qYQ==
config:
  tazuna-pulumi:guardDeletes: "true"
