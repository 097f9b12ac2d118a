# Stands for the charts that Tazuna keeps deploying.
releases: []
