"""What people use in place of Mottle, each as a script that does the whole job."""
