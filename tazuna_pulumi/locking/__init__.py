"""Works out what `lock` and `rollback` write into tazuna.lock."""
