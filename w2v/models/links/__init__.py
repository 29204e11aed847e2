"""TransE and RotatE, which predict the missing end of a triple."""
