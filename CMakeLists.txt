cmake_minimum_required(VERSION 3.21)
project(mottle LANGUAGES C)
