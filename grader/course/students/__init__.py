"""Who is who: matching work and class lists to students, and finding the one whom staff mean."""
