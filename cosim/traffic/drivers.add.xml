<!-- City drivers, who keep shorter gaps and push into a main road sooner than SUMO's default driver.
     All are of SUMO's passenger class, so that all may use the same roads. -->
<additional>
    <vType id="car" color="gray" guiShape="passenger" width="1.75" accel="2.6" minGap="1.5" sigma="0.3" impatience="0.7" jmTimegapMinor="0.5"/>
    <vType id="van" color="gray" guiShape="delivery" width="2.0" accel="2.0" minGap="1.5" sigma="0.3" impatience="0.7" jmTimegapMinor="0.5"/>
    <vType id="bus" color="gray" guiShape="bus" width="2.5" accel="1.2" minGap="1.5" sigma="0.3" impatience="0.7" jmTimegapMinor="0.5"/>
</additional>
