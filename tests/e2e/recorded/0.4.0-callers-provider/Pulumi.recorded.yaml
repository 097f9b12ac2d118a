encryptionsalt: v1:lZGChhUpBBY=:v1:RxDJeepRVNCJ8DXm:Ltl+bUpOz3q+kJ15xQWm1hcPFNsfZQ==
